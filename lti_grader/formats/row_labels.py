"""What the rows of a gradebook that are not students are called."""

import re

from lti_grader.formats.headers import fold, folded, words

SCALES = folded(
    """points possible, possible points, out of, max points, max marks, max score, maximum, maximum mark,
    maximum marks, maximum grade, maximum points, maximum score, full marks, puntos posibles,
    puntuación máxima, nota máxima, pontos possíveis, pontuação máxima, cotação, points possibles,
    barème, note sur, mögliche punkte, maximale punktzahl, max punkte, maximalpunktzahl, punti possibili"""
)
# Between the header and the first student.
SHORT_SCALES = folded("max, máximo, points, pts, puntos, pontos, punkte")
DATES = folded("date, due, due date, deadline, fecha, data, datum")
FOOTNOTE = re.compile(r"^[*†(]|[:=]| \d+[-/.]\d+[-/.]\d+|^page \d", re.IGNORECASE)
TEST_STUDENTS = folded(
    """student test, test student, estudiante de prueba, de prueba estudiante, prueba estudiante de,
    étudiant test, test étudiant, aluno de teste, teste aluno de, testar aluno, aluno testar"""
)
TOTALS = folded(
    """average, class average, overall average, avg, mean, median, total, totals, grand total, sum, count,
    minimum, maximum, stdev, std dev, standard deviation, media, promedio, mediana, moyenne, durchschnitt,
    mittelwert, summe, gesamt, mitjana, gemiddelde, średnia, průměr, medelvärde, gennemsnit, gjennomsnitt,
    keskiarvo, ortalama, среднее, 平均, 平均分"""
)
STATISTICS = TOTALS | folded(
    """averages, subtotal, highest, lowest, std, deviation, weight, passed, failed, totales, desviación,
    máximo, máxima, mínimo, mínima, aprobados, suspensos, presentados, desvio, aprovados, reprovados, médiane,
    écart, effectif, gesamtdurchschnitt, notendurchschnitt, standardabweichung, anzahl, teilnehmer,
    bestanden, variance, mode, rate, number"""
)
# Nobody is called any of these, whatever else the label says.
NEVER_NAMES = folded(
    """average, averages, median, stdev, deviation, variance, quartile, percentile, subtotal, number,
    proportion, percentage, percent, students, failed, failing, failures, passed, passing, absent, countif,
    countifs, counta, signed, promedio, desviación, porcentaje, aprobados, suspensos, presentados, alumnos,
    aprovados, reprovados, moyenne, durchschnitt, anzahl"""
)
# These are also people's names, or say nothing by themselves.
BESIDE_STATISTICS = folded(
    """max, min, class, overall, grand, course, section, group, score, mark, marks, grade, points, students,
    standard, dev, pass, of, the, nota, notas, general, clase, curso, grupo, alumnos, típica, estándar,
    no, de, del, la, da, do, turma, geral, padrão, alunos, note, classe, générale, groupe, du, type, nicht,
    punkte, n"""
)


def is_statistic(label: str) -> bool:
    """Whether it is like "Class average" or "Nota media". Someone called Media Khan is a student."""
    used = {word for word in words(label) if not word.isdigit()}
    is_extreme = bool(used & {"max", "min"} and used & {"score", "mark", "grade", "nota", "note"})
    is_phrase = used <= STATISTICS | BESIDE_STATISTICS and (is_extreme or bool(used & STATISTICS))
    return is_phrase or fold(label) in TOTALS or (bool(used & NEVER_NAMES) and "@" not in label)
