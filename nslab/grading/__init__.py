"""Submissions in; grades and feedback out.

A *score* is what the tests give to code. A *mark* is what a person enters, for a written answer or to
overrule a score. A *grade* is one student's scores and marks together.
"""
