"""What a reader dropped, merged or assumed."""

from dataclasses import dataclass, field


@dataclass
class Notes:
    """Sentences for the user, and the same in numbers for the run's record."""

    sentences: list[str] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)

    def say(self, sentence: str) -> None:
        if sentence not in self.sentences:
            self.sentences.append(sentence)

    def count(self, key: str, number: int, sentence: str) -> None:
        """Record something that happened `number` times, unless that is never."""
        if number:
            self.counts[key] = self.counts.get(key, 0) + int(number)
            self.say(sentence)


def counted(number: int, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
