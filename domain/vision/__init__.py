"""Camera geometry and target selection, independent of any image library."""
