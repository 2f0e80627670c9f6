"""Movement primitives, and the episodic policy search that improves them."""
