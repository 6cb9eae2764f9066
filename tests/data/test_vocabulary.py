"""Words to integers and back."""

import pytest

from nslab import data


def test_vocabulary():
    vocabulary = data.Vocabulary([["b", "a", "<pad>"], ["b", "c", "a", "b"]], min_count=2)
    assert vocabulary.encode(["a", "b", "c", "<pad>"]) == [5, 4, data.UNK, data.UNK, data.EOS]
    assert vocabulary.decode([4, 5, data.EOS, 4]) == ("b", "a")
    with pytest.raises(TypeError, match="split"):
        vocabulary.encode("a b")


def test_rare_words_count_as_their_spelling():
    vocabulary = data.SpellingVocabulary(iter([["the", "purring", "cat", "7"], ["the", "barking", "dog"]]))
    assert set(vocabulary.words[4:]) == {"the", "<unk-ing>"}
    ids = vocabulary.encode(["the", "meowing", "cat", "8", "<unk-ing>"])
    assert vocabulary.decode(ids) == ("the", "<unk-ing>", "<unk>", "<unk>", "<unk-ing>")
    classes = [data.spelling_class(word) for word in ["Modulating", "3.5", "±", "mRNAs", "p53", "is", ""]]
    assert (
        classes
        == "<unk-Cap-ing> <unk-number> <unk-symbol> <unk-CAPS-s> <unk-digit> <unk> <unk-symbol>".split()
    )
    for call in (lambda: vocabulary.encode("the cat"), lambda: data.SpellingVocabulary(["the cat"])):
        with pytest.raises(TypeError, match="split"):
            call()
