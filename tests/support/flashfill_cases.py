"""Tasks for FlashFill: the examples, and then new rows. In a row, the last string is the output."""

WORKED = {
    "abbreviations": (
        [
            ("International Business Machines", "IBM"),
            ("Principles Of Programming Languages", "POPL"),
            ("International Conference on Software Engineering", "ICSE"),
        ],
        [
            ("Association for Computational Linguistics", "ACL"),
            ("Unix", "U"),
            ("A Very Long Name Of Six", "AVLNOS"),
        ],
    ),
    "fractions": (
        [
            ("(6/7)(4/5)(14/1)", "6/7 # 4/5 # 14/1 # "),
            ("49(28/11)(14/1)", "28/11 # 14/1 # "),
            ("() (28/11)(14/1)", "28/11 # 14/1 # "),
        ],
        [
            ("(1/2)", "1/2 # "),
            ("7(10/3)(2/9)(5/55)(8/1)", "10/3 # 2/9 # 5/55 # 8/1 # "),
            ("() (3/4)", "3/4 # "),
        ],
    ),
    "spaces": (
        [
            ("   Oege   de    Moor ", "Oege de Moor"),
            ("Kathleen  Fisher    AT&T Labs", "Kathleen Fisher AT&T Labs"),
        ],
        [
            ("  one ", "one"),
            ("a  b c   d-e  f.", "a b c d-e f."),
            (" Bell   Labs, 1947  ", "Bell Labs, 1947"),
        ],
    ),
    "columns": (
        [
            ("Alex", "Asst.", "Alex(Asst.)"),
            ("Jim", "Manager", "Jim(Manager)"),
            ("Ryan", "", ""),
            ("", "Asst.", ""),
        ],
        [("Mary Ann", "Sr. Dev", "Mary Ann(Sr. Dev)"), ("Bo", "", ""), ("", "Chef", ""), ("", "", "")],
    ),
    "months": (
        [("01/21/2001", "01"), ("22.02.2002", "02"), ("2003-23-03", "03")],
        [
            ("12/25/1999", "12"),
            ("7/4/1976", "7"),
            ("14.07.1789", "07"),
            ("1.5.2020", "5"),
            ("1969-20-11", "11"),
        ],
    ),
    "names": (
        [
            ("Dr. Eran Yahav", "Yahav, E."),
            ("Prof. Kathleen S. Fisher", "Fisher, K."),
            ("Bill Gates, Sr.", "Gates, B."),
            ("George Ciprian Necula", "Necula, G."),
            ("Ken McMillan, II", "McMillan, K."),
        ],
        [
            ("Dr. Grace Hopper", "Hopper, G."),
            ("Prof. Donald E. Knuth", "Knuth, D."),
            ("Guy Steele, Jr.", "Steele, G."),
            ("Alan Mathison Turing", "Turing, A."),
            ("Henry Ford, III", "Ford, H."),
            ("John McCarthy", "McCarthy, J."),
            ("Dr. Martin Luther King, Jr.", "King, M."),
        ],
    ),
    "telephones": (
        [
            ("323-708-7700", "323-708-7700"),
            ("(425)-706-7709", "425-706-7709"),
            ("510.220.5586", "510-220-5586"),
            ("235 7654", "425-235-7654"),
            ("745-8139", "425-745-8139"),
        ],
        [
            ("212-555-0100", "212-555-0100"),
            ("(617)-555-0142", "617-555-0142"),
            ("650.555.0199", "650-555-0199"),
            ("555 0123", "425-555-0123"),
            ("555-0177", "425-555-0177"),
        ],
    ),
}

OTHERS = {
    "cyrillic": ([("Лев Толстой", "Толстой, Л.")], [("Анна Ахматова", "Ахматова, А.")]),
    "initial-is-copied": ([("Dr. Eran Yahav", "Yahav, E.")], [("Prof. Grace Hopper", "Hopper, G.")]),
    "greek-final-sigma": ([("ΟΔΟΣ 12", "οδος")], [("ΣΟΦΟΣ 7", "σοφος")]),
    "sharp-s": ([("straße 5", "STRASSE")], [("weg 12", "WEG"), ("fuß 1", "FUSS")]),
    "combining": (
        [("E\u0301mile Zola", "E\u0301. Zola")],
        [("O\u0308do\u0308n Horva\u0301th", "O\u0308. Horva\u0301th")],
    ),
    "devanagari": ([("मोहन गांधी", "गांधी मो."), ("सरोजिनी नायडू", "नायडू स.")], [("विक्रम सेठ", "सेठ वि.")]),
    "arabic-digits": ([("غرفة ١٢٣ شرق", "١٢٣")], [("مكتب ٤٥ غرب", "٤٥")]),
    "hebrew-initials": (
        [("צבא הגנה לישראל", "צ.ה.ל"), ("בית ספר", "ב.ס")],
        [("אחד שני שלישי רביעי", "א.ש.ש.ר")],
    ),
    "chinese": ([("2024年3月15日", "15/3/2024")], [("1999年12月1日", "1/12/1999")]),
    "emoji": ([("👩‍🔬🇫🇷x", "👩‍🔬"), ("🇯🇵🙂", "🇯🇵")], [("👍🏽🙂🙂", "👍🏽")]),
    "title-case": ([("ada LOVELACE", "Ada Lovelace")], [("e\u0301mile du PONT", "E\u0301mile Du Pont")]),
    "two-part-loop": (
        [("a=1,bc=22,d=3", "1:a 22:bc 3:d"), ("x=7,y=80", "7:x 80:y")],
        [("p=5,q=6,rs=7,t=8", "5:p 6:q 7:rs 8:t")],
    ),
    "backward-loop": ([("one two three", "three two one"), ("up down", "down up")], [("a b c d", "d c b a")]),
    "lower-case-loop": (
        [("Read The Manual", "rtm"), ("As Soon As Possible", "asap")],
        [("In My View Too", "imvt")],
    ),
}


def examples(rows):
    return [(list(row[:-1]), row[-1]) for row in rows]
