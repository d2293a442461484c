"""Getting alerts to those who should hear of them."""
