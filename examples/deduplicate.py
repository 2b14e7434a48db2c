"""Finds the records of a Spark DataFrame that belong to one person.

Two records match if they share an email address or a phone number, and matches chain. The people
are then the connected components of the matches.
"""

from functools import reduce

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

import oarlock.spark

RECORDS = [
    (1, "a@example.org", "555-0100"),
    (2, "a@example.org", "555-0101"),
    (3, "b@example.org", "555-0101"),
    (4, "c@example.org", None),
    (5, None, None),
]


def with_person(records: DataFrame, keys: list[str]) -> DataFrame:
    """Adds `person`, the lowest id among the records that are linked to each."""
    # Each record is joined to the first with its key, since all pairs would be too many.
    matches = (
        records.where(F.col(key).isNotNull()).select(
            F.col("id").alias("src"), F.min("id").over(Window.partitionBy(key)).alias("dst")
        )
        for key in keys
    )
    components = oarlock.spark.cc(reduce(lambda one, other: one.union(other), matches))
    joined = records.join(components, "id", "left")
    return joined.withColumn("person", F.coalesce("component", "id")).drop("component")


if __name__ == "__main__":
    with SparkSession.builder.getOrCreate() as spark:
        frame = spark.createDataFrame(RECORDS, "id long, email string, phone string")
        with_person(frame, ["email", "phone"]).orderBy("id").show()
