web: python -m bot serve
