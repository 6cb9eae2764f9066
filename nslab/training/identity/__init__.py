"""Has this changed?"""
