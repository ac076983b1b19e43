"""`python -m lobula` is the `lobula` command."""

from lobula.app.main import main

main()
