"""Usage: python -I __main__.py SOCKET_FD."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    os.environ.setdefault("QI_LOG_LEVEL", "0")
    # Import the package as `driver`, so that the project's parent packages are not executed.
    sys.path.append(os.path.dirname(os.path.dirname(__file__)))
    import_module("driver.dispatcher").run_driver(int(sys.argv[1]))
