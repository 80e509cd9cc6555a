"""Find cracks in drone and vehicle photos. docs/internals/api.md describes the calls, and `__init__.pyi` lists them.

Each name is imported on first use, so that a command pays only for what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
