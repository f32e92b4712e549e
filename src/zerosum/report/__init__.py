"""Pages, plots and boards: results as people look at them."""
