"""One module for each kind of proof. `interface.py` says what a kind must do, and `table.py` lists them."""
