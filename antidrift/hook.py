"""The hook command: `python -I -S hook.py CLIENT STATE ROOT [ARGUMENT]...`.

A script is compiled on every call, so this one only runs the cached bytecode of hook_client.py. An import would also
have to list directories.
"""

from _frozen_importlib_external import SourceFileLoader

if __name__ == "__main__":
    exec(SourceFileLoader(__name__, __file__.removesuffix(".py") + "_client.py").get_code(__name__) or "")
