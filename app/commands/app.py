"""`tsadv app`: serve the pages."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: 8501, or any free port if that is taken")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--model",
        metavar="MODULE:FACTORY",
        help="also offer your own model: package.module:factory, or a stored model's file",
    )


def run(args: argparse.Namespace) -> None:
    from .. import launch, server

    launch.current = launch.Launch(own_model=args.model)
    server.serve(args.port, open_browser=not args.no_browser)
