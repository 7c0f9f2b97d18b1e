"""Draws figure.png from the published ledger's results. Run it in the repository's root."""

import matplotlib.pyplot as plt

import studyspec

RUNS = {
    "blend": "Our blend",
    "ham_cnn": "Ham et al.'s CNN (to 2016)",
    "xro": "XRO",
    "seasonal_lim": "Seasonal linear model",
    "persistence": "Persistence",
}
QUESTIONS = {
    ("after_cmip6", "scratch"): "CMIP6 pretraining",
    ("after_masked", "scratch"): "Masked pretraining",
    ("with_height", "without_height"): "Sea-surface height",
    ("with_heat", "without_heat"): "Heat content",
    ("blend", "seasonal_lim"): "Blend over linear model",
    ("blend", "xro"): "Blend over XRO",
    ("blend", "ham_cnn"): "Blend over Ham et al.",
}

study = studyspec.load("specs/enso_study.yaml", workspace="published")
figure, (skill, gains) = plt.subplots(1, 2, figsize=(9, 2.7), layout="constrained")
scores = study.sql("FROM lead_scores WHERE study = 'enso_study' AND split = 'validation' ORDER BY lead")
for run, label in RUNS.items():
    own = scores[(scores.run == run) & (scores.metric == "nino34_corr")]
    skill.plot(own.lead, own.value, label=label)
skill.set(xlabel="Lead (months)", ylabel="Niño-3.4 correlation", xticks=range(2, 15, 2), ylim=(-0.45, 1))
skill.legend(frameon=False, fontsize=7.5, loc="lower left")
rows = study.comparisons().query("role == 'primary'").set_index(["candidate", "reference"])
for pair, label in reversed(QUESTIONS.items()):
    row = rows.loc[pair]
    arms, colour = [[row.delta - row.low], [row.high - row.delta]], "C0" if row.low > 0 else "0.55"
    gains.errorbar(row.delta, label, xerr=arms, fmt="o", color=colour)
gains.axvline(0, color="black", linewidth=0.6)
gains.set(xlabel="Gain in correlation, with its interval")
for axes in (skill, gains):
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig("docs/enso-study/figure.png", dpi=130)
