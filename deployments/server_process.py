"""A Prefect server that ends with its parent: `python -m deployments.server_process HOST PORT`.

The parent holds this process's standard input open. The system closes it however the parent dies, so not
even SIGKILL leaves a server behind.
"""

import gc
import os
import sys
import threading


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    # SQLite has committed all that was recorded, so an orderly shutdown would only keep the user waiting.
    os._exit(0)


def main(host: str, port: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Start-up makes millions of objects that all stay, and collecting among them is a third of its time.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(final=True)
    gc.freeze()
    gc.enable()
    uvicorn.run(app, host=host, port=port, log_level="warning", timeout_keep_alive=600)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
