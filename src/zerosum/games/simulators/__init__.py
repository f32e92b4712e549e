"""Games known only through functions that reset and step them."""
