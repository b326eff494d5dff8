from panelsmith.cli import main

main()
