from covary.cli import program

program()
