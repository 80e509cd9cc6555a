"""Labels and the dataset formats that carry them."""
