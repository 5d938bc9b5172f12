"""The live simulation: a `World` of users and items, and a `Platform` that serves them."""
