"""Reading and writing the file formats that several data sets share."""
