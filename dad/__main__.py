import sys

from dad.errors import DadError

# A daemon that another process starts needs no command line, and is 1 MB smaller without click.
if sys.argv[1:4] == ["daemon", "serve", "--lock"]:
    from dad.daemon.main import serve

    try:
        serve(int(sys.argv[4]))
    except DadError as error:
        sys.exit(str(error))
else:
    from dad.cli.main import main

    main()
