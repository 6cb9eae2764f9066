"""Terms, rules, and answering queries from them as Prolog does."""
