"""Webcams and video files, through OpenCV."""
