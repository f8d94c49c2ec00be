"""Side-by-side measurements of accuracy and speed."""
