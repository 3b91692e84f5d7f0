from camrig.cli import main

main(prog_name="camrig")
