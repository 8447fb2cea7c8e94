"""Tells the words that describe a password, as in `the password is wrong`, from a password."""

import re

_COMMON_WORDS = frozenset(
    """
    a an the this that these those it its is are was were be been not no yes and or but if then else when with without
    for from to in into on off of at by as so too very also only just still now here there where what which who how
    must should can cannot could will would may has have had do does don't doesn't isn't can't my our your their
    his her i we you they me us all any some each one same other new old more less again always never already please
    true false null nil none undefined nan void unknown empty blank string str text varchar char int integer number
    bool boolean bytes object optional await async function lambda self typeof env input value type name field
    wrong right correct incorrect valid invalid bad good fine ok okay weak strong long short secure insecure safe
    unsafe set unset reset sent lost hidden shown known given taken stolen forgotten broken written kept present absent
    mandatory necessary public private plaintext default different random fresh stale dead gone out up down
    below above error failure success read write enter use include omit same-origin auto login user username email
    password passwords passphrase token key secret credentials hash prompt file policy manager auth authentication
    """.split()  # noqa: SIM905
)
_INFLECTED = re.compile(r"[a-z]{2,}(?:ed|ing|ly|[ai]ble|tion|ive|ous)")
_WORD = re.compile(r"[\w'-]+")


def is_common_word(word: str) -> bool:
    word = word.lower().rstrip("?!")
    return word in _COMMON_WORDS or bool(_INFLECTED.fullmatch(word))


def is_sentence(text: str) -> bool:
    """Return whether `text` has several words, at least 40% of them common, as a message has and a passphrase lacks."""
    words = _WORD.findall(text)
    return " " in text and len(words) > 1 and sum(map(is_common_word, words)) >= 0.4 * len(words)
