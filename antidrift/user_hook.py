"""The user-level hook command: `python -I -S user_hook.py CLIENT [ARGUMENT]...`.

A script is compiled on every call, so the code is in a module, whose bytecode is cached.
"""

import sys

if __name__ == "__main__":
    sys.path.append(__file__.removesuffix("/antidrift/user_hook.py"))
    from antidrift.hook_routing import run_hook

    run_hook("user", *sys.argv[1:])
