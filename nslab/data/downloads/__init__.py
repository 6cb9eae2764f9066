"""How the files of a data set or a model travel from a host to the disk."""
