"""`hubkit cache`."""

from argparse import Namespace
from typing import Any

from hubkit._core import counted, printable
from hubkit.cli._flags import disk_cache
from hubkit.cli._parser import add_command


def register(commands: Any) -> None:
    parser = add_command(commands, "cache", run, "info|clear", "show or empty the disk cache")
    parser.add_argument("action", choices=["info", "clear"], help="clear deletes only its entries")
    parser.add_argument("--cache", metavar="DIR", help="this folder, not the user cache")


def run(args: Namespace) -> None:
    cache = disk_cache(args.cache)
    directory = printable(cache.directory)
    if args.action == "clear":
        print(f"Removed {counted(cache.clear(), 'entry')} from {directory}.")
        return
    info = cache.info()
    print(f"directory  {directory}")
    print(f"entries    {info['entries']:,}")
    print(f"size       {info['bytes'] / 2**20:,.1f} MiB of {info['max_bytes'] / 2**20:,.0f} MiB")
