"""The best parse under a grammar with many symbols and few of the possible rules, such as a treebank's."""
