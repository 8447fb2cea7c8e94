"""Lists the operations of a command line that can destroy content."""

from antidrift.shell.destructive.lines import list_operations

__all__ = ["list_operations"]
