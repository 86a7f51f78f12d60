"""What a column's name hints at. A rule asks the values too: a name only tells apart what they leave open."""

import re

from covary._data.kinds.identifiers import is_named_as_key, is_named_as_label, noun_phrase, words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_INDIVIDUALS = _words(
    "id subject subj sub participant patient person individual respondent child pupil student worker "
    "employee customer client user player rater judge panelist animal mouse rat dog cow pig chick bird"
)
_UNITS = _INDIVIDUALS | _words(
    "member interviewer teacher doctor physician surgeon mother mom dam sire father family household hh "
    "couple pair twin litter brood nest herd flock farm tree plant plot block batch lot wafer cage tank "
    "lab laboratory school sch classroom class college university hospital clinic ward centre center site "
    "practice firm company bank airline store shop branch team cluster psu unit study "
    "country nation state province county district city town village municipality community tract"
)
_TIMES = _words(
    "time t date datetime timestamp year yr quarter qtr month week day hour minute period wave round visit "
    "session occasion step decade season"
)
_CALENDAR = _words("month mon mo mnth quarter qtr week weekday wday day doy hour hr season period")
_CATEGORIES = _words(
    "race ethnicity ethnic religion marital occupation occ job industry sector region origin nationality "
    "language party colour color brand make model species breed variety site method treatment trt "
    "arm group grp cause reason diagnosis department dept mode channel position location"
)
_DURATIONS = _words(
    "time t futime stime survtime surv survival lifetime duration dur durat spell tenure followup follow fu "
    "day week month year hour stop exit os pfs rfs dfs tte"
)
_ENDINGS = _words(
    "event status stat fustat delta death dead died die deceased fail failed failure relapse relapsed "
    "recurrence recur progression churn churned ended observed uncensored"
)
_WAITING = _words("censored alive survived ongoing living")
_COUNTS = _words("freq frequency count n number num cases total weight wt fr people persons")
_EXPOSURES = _words("exposure expo expos pyears pyrs py pyr pt persontime atrisk risk offset")
_SIZES = _words(
    "pop population popn inhabitant resident holder policy insured n total trial size area effort "
    "service mile km hour day week month year time duration enroll enrollment birth patient visitor"
)
_AMOUNTS = _words(
    "price cost value income salary wage earning revenue sale profit amount balance rent spend expenditure "
    "gdp usd eur gbp weight mass height length area volume distance age score rating rate percent pct "
    "time duration year pop population"
)
_RATES = _words("per rate ratio pct percent percentage share proportion density mean average avg unit")
_WEIGHTS = _words("weight wt wgt wght w")

_SURVEY_WEIGHT = re.compile(
    r"(samp(le|ling)?|survey|svy|final|fnl|per(s|son)?|hh|house(hold)?|(post)?strat|design|pop|prob|psp|"
    r"rak(e|ed|ing)|exam|interview|rep(licate)?|an)(weights?|wgh?t|wt)p?|[pd]weights?|"
    r"(weights?|wgh?t|wt)(samp(le)?|svy|survey|final|fa|mec|int|ss|pop)(yr|all|nr|ps)?|pwgtp|wgtp|ipw|pw"
)
_STRATA = re.compile(r"(sdmv|v|var|survey)?stra(t|ta|tum)?(id)?")
_SAMPLING_UNITS = re.compile(r"(sdmv|v|var|survey)?psu(id)?")
_TIME_ENDING = re.compile(r".+(time|days|weeks|months|years)")
_TIME_OF = re.compile(r"(.+?)(?:time|days|weeks|months|years)|time(.+)")
_FLAG_ENDINGS = ("stat", "status", "event", "ind", "flag")
_PERSON_TIME = re.compile(r"(person|patient|p)(years?|yrs?|months?|days?|time)|.*atrisk")


def _stems(name: str) -> list[str]:
    """The words before any preposition, in the singular."""
    return [word if word.endswith(("ss", "us")) else word.removesuffix("s") for word in noun_phrase(name)]


def _run_together(name: str) -> str:
    return "".join(words_of(name))


def _has_head(name: str, nouns: frozenset[str]) -> bool:
    return not nouns.isdisjoint([*noun_phrase(name)[-1:], *_stems(name)[-1:]])


def is_key(name: str) -> bool:
    """'id', 'school_no', 'subjid'."""
    joined = _run_together(name)
    stems = (joined.removesuffix(ending) for ending in ("id", "no", "nr", "num", "code"))
    return is_named_as_key(name) or any(stem != joined and stem in _UNITS for stem in stems)


def is_unit(name: str) -> bool:
    """Something that is measured many times, or that holds many rows. A plural would be a count of them."""
    words = [word for word in words_of(name) if word != "name"]
    return is_key(name) or (len(words) == 1 and words[0] in _UNITS)


def is_individual(name: str) -> bool:
    """A unit whose rows are repeated measures of one being."""
    return is_unit(name) and words_of(name)[0] in _INDIVIDUALS


def is_time(name: str) -> bool:
    words = [word for word in words_of(name) if word not in ("no", "num", "number", "index", "id")]
    return bool(words) and (words[-1] in _TIMES or (len(words) == 1 and _has_head(name, _TIMES)))


def is_calendar(name: str) -> bool:
    """A part of a year or a day, which comes round again."""
    return _has_head(name, _CALENDAR)


def is_category(name: str) -> bool:
    """'age_group' is not: it has the order of the ages."""
    words = [word for word in words_of(name) if word != "status"]
    return is_named_as_label(name) or is_unit(name) or (len(words) == 1 and words[0] in _CATEGORIES)


def is_duration(name: str) -> bool:
    return not _DURATIONS.isdisjoint(_stems(name)) or bool(_TIME_ENDING.fullmatch(_run_together(name)))


def is_ending(name: str) -> bool:
    """A flag that is set where a time ended. 'marital_status' is not one."""
    words = set(words_of(name))
    is_other_status = "status" in words and not words <= {"status", "vital", *_DURATIONS, *_ENDINGS}
    return not (_ENDINGS.isdisjoint(words) or is_other_status)


def is_flag_of(name: str, time: str) -> bool:
    """'pgstat' is that of 'pgtime', and 'dm_event' that of 'time_dm'."""
    match = _TIME_OF.fullmatch(_run_together(time))
    stem = match and (match[1] or match[2])
    return any(_run_together(name) == f"{stem}{ending}" for ending in _FLAG_ENDINGS)


def is_waiting(name: str) -> bool:
    """A flag that is set where a time did not end."""
    return not _WAITING.isdisjoint(words_of(name))


def is_event(name: str) -> bool:
    """Such a flag, by a word that is used for little else."""
    return is_censoring(name) or words_of(name) in (("event",), ("delta",))


def is_censoring(name: str) -> bool:
    """Such a flag is coded either way round."""
    return any(word.startswith(("cens", "cnsr")) for word in words_of(name))


def is_count_of_rows(name: str) -> bool:
    return _has_head(name, _COUNTS) and len(noun_phrase(name)) <= 2


def is_exposure(name: str) -> bool:
    return _run_together(name) in _EXPOSURES or bool(_PERSON_TIME.fullmatch(_run_together(name)))


def is_size(name: str) -> bool:
    return (_has_head(name, _SIZES) or _run_together(name).endswith("area")) and "per" not in words_of(name)


def is_survey_weight(name: str) -> bool:
    return bool(_SURVEY_WEIGHT.fullmatch(_run_together(name)))


def is_weight(name: str) -> bool:
    """Of a row, or as well of a body or a parcel."""
    return _run_together(name).removesuffix("s") in _WEIGHTS


def is_strata(name: str) -> bool:
    return bool(_STRATA.fullmatch(_run_together(name)))


def is_sampling_unit(name: str) -> bool:
    return bool(_SAMPLING_UNITS.fullmatch(_run_together(name)))


def is_year(name: str) -> bool:
    return _run_together(name) in ("year", "yr")


def is_age(name: str) -> bool:
    return words_of(name) == ("age",)


def is_follow_up(name: str) -> bool:
    """A duration that is no age, tenure or length of something else."""
    return is_duration(name) and set(_stems(name)) <= _DURATIONS - {"tenure", "year"} | {"up"}


def is_rate(name: str) -> bool:
    return not _RATES.isdisjoint(words_of(name))


def is_amount(name: str) -> bool:
    """Money or a measurement, which is no count of events even in whole numbers."""
    return not _AMOUNTS.isdisjoint(_stems(name))
