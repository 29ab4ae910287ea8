from tschema.cli.main import main

main()
