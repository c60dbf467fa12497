# snakemake -j8 [--config replicates=N seed=S out=DIR]


include: "workflows/rules.smk"


wiring.refuse_unknown_settings()


rule esl:
    """The neural-network study of Elements of Statistical Learning, section 11.6."""
    default_target: True
    input:
        lambda wildcards: wiring.goals("esl"),


rule studies:
    """Every study in workflows/."""
    input:
        wiring.every_shipped_goal,
