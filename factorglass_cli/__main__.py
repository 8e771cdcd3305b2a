from factorglass_cli.main import main

main()
