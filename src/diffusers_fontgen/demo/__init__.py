"""The browser demo: `fontgen demo`, and the Space. It arranges calls to `workflow`, and holds no font logic."""
