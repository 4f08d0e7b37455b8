"""Class densities: mixtures that summarise rows, and the model that scores rows by them."""
