"""The bench's commands. They import the library only when called, so that help is quick."""
