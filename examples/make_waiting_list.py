"""Write waiting_list.csv: SYNTHETIC hospital waits. No row describes a real person.

Planted in it:
- an identifier: referral_id
- a confounder: older patients wait longer only because they go to the slower specialties
- a leak: days_to_discharge is the wait plus a short stay, so it is known only afterwards
- missing values: bmi is seldom recorded for urgent referrals, and ethnic_group is sometimes absent
"""

from pathlib import Path

import numpy as np
import polars as pl

ROWS = 5000
# Share of referrals, mean age, and typical wait in weeks.
SPECIALTIES = {
    "Orthopaedics": (0.26, 66, 24),
    "Ophthalmology": (0.20, 71, 19),
    "General surgery": (0.19, 54, 15),
    "Gynaecology": (0.13, 43, 12),
    "Ear, nose and throat": (0.12, 38, 11),
    "Dermatology": (0.10, 41, 8),
}
PRIORITIES = {"Routine": (0.72, 1.0), "Soon": (0.18, 0.72), "Urgent": (0.10, 0.45)}
HOSPITALS = {"North": (0.45, 1.0), "Central": (0.35, 0.88), "Coast": (0.20, 1.2)}
ETHNIC_GROUPS = {"White": (0.76,), "Asian": (0.11,), "Black": (0.06,), "Mixed": (0.04,), "Other": (0.03,)}


def draw(rng, choices):
    """A level for each row, then each of that level's traits."""
    shares, *traits = np.array(list(choices.values())).T
    picks = rng.choice(len(choices), ROWS, p=shares)
    return np.array(list(choices))[picks], *(trait[picks] for trait in traits)


def waiting_list():
    rng = np.random.default_rng(2024)
    specialty, mean_age, typical_wait = draw(rng, SPECIALTIES)
    priority, priority_factor = draw(rng, PRIORITIES)
    hospital, hospital_factor = draw(rng, HOSPITALS)
    (ethnic_group,) = draw(rng, ETHNIC_GROUPS)
    age = rng.normal(mean_age, 11).clip(18, 98).round().astype(int)
    deprivation = rng.integers(1, 11, ROWS)
    missed = rng.poisson(0.12 + 0.04 * deprivation)
    noise = rng.normal(0.025 * (deprivation - 5.5) + 0.09 * missed, 0.42)
    wait = (typical_wait * priority_factor * hospital_factor * np.exp(noise)).round(1)
    is_female = (specialty == "Gynaecology") | (rng.random(ROWS) < 0.48)
    bmi_absent = rng.random(ROWS) < np.where(priority == "Urgent", 0.7, 0.12)
    table = {
        "referral_id": [f"R{number}" for number in 100_000 + rng.choice(900_000, ROWS, replace=False)],
        "referral_date": np.datetime64("2024-01-01") + np.sort(rng.integers(0, 366, ROWS)),
        "hospital": hospital,
        "specialty": specialty,
        "priority": priority,
        "age": age,
        "sex": np.where(is_female, "Female", "Male"),
        "ethnic_group": np.where(rng.random(ROWS) < 0.04, None, ethnic_group).tolist(),
        "deprivation": deprivation,
        "bmi": np.where(bmi_absent, np.nan, rng.normal(26 + 0.25 * deprivation, 4.2).round(1)),
        "conditions": rng.poisson(np.exp(0.025 * (age - 55))),
        "distance_km": rng.gamma(3, np.where(hospital == "Coast", 6, 3.5)).round(1),
        "missed_appointments": missed,
        "wait_weeks": wait,
        "days_to_discharge": (7 * wait + rng.gamma(1.5, 6, ROWS)).round().astype(int),
    }
    return pl.DataFrame(table, nan_to_null=True)


if __name__ == "__main__":
    waiting_list().write_csv(Path(__file__).with_name("waiting_list.csv"))
