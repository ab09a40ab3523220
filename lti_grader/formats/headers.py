"""What the headers that identify a student are called, in the languages that LMSs and teachers use."""

import re
import unicodedata
from enum import StrEnum

# Letters that Unicode does not split into a base letter and an accent.
PLAIN_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'’‘`´ʼ")
)


class Field(StrEnum):
    NAME = "name"
    GIVEN = "given"
    FAMILY = "family"
    NUMBER = "number"
    LOGIN = "login"
    EMAIL = "email"
    SECTION = "section"
    OTHER = "other"
    """Known to hold neither an identity nor a mark."""


class _PlainCharacters(dict[int, str]):
    """A table for ``str.translate`` that works out each character when it is first met."""

    def __missing__(self, code: int) -> str:
        split = unicodedata.normalize("NFKD", chr(code).casefold().translate(PLAIN_LETTERS))
        plain = "".join(char for char in split if not unicodedata.combining(char)).translate(PLAIN_LETTERS)
        self[code] = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in plain)
        return self[code]


_PLAIN_CHARACTERS = _PlainCharacters()


def words(text: str) -> list[str]:
    """Lower-case words without accents or apostrophes, which Moodle drops from names in archives."""
    return text.translate(_PLAIN_CHARACTERS).split()


def fold(text: str) -> str:
    """A key that ignores case, accents, spaces and punctuation."""
    return "".join(words(text))


def folded(phrases: str) -> set[str]:
    """The keys of phrases that are separated by commas."""
    return {fold(phrase) for phrase in phrases.split(",")}


SPELLINGS = {
    Field.NAME: """student, name, full name, student name, learner, participant, pupil, alumno, alumna,
        alumno/a, estudiante, nombre completo, nombre y apellidos, apellidos y nombre, apellidos nombre,
        nombre del alumno, aluno, estudante, nome completo, nome do aluno, étudiant, élève, nom complet,
        nom prénom, nom et prénom, vollständiger name, studente, cognome e nome, naam, namn, navn, nimi,
        imię i nazwisko, surname name, last name first name, фио, студент, 姓名, 氏名, 이름""",
    Field.GIVEN: """first name, given name, forename, nombre, nombres, nome, primeiro nome, prénom,
        vorname, voornaam, imię, förnamn, fornavn, etunimi, křestní jméno, jméno, ad, adı, имя, όνομα, 名,
        名字""",
    Field.FAMILY: """last name, surname, family name, apellido, apellidos, apellido(s), apellido 1,
        apellido 2, primer apellido, segundo apellido, cognoms, sobrenome, apelido, nom, nom de famille,
        nachname, familienname, cognome, achternaam, nazwisko, efternamn, etternavn, efternavn, sukunimi,
        příjmení, soyad, soyadı, фамилия, επώνυμο, 姓, 姓氏""",
    Field.NUMBER: """id, id number, student id, student number, student no, sis user id, user id, sid,
        roll no, roll number, registration number, candidate number, número de id, número id, identificador,
        dni, nif, nia, niu, expediente, matrícula, código, número, número de identificação,
        número de identificación, numéro d'identification, numéro étudiant, id-nummer, matrikelnummer,
        matrikelnr, matricola, codice identificativo, studentnummer, numer id, numer indeksu, nr albumu,
        tunnistenumero, индивидуальный номер, 学号, 学籍番号, idナンバー, matr-nr, mat-nr,
        n° étudiant, no étudiant, numéro d'étudiant, code étudiant, matricule, nº aluno, número de aluno,
        nº de aluno, nº matrícula, id de usuario de sis, id de usuario sis, id do usuário sis,
        id utilisateur sis, sis-benutzer-id, org defined id, id de estudiante""",
    Field.LOGIN: """username, user, login, login id, sis login id, netid, nombre de usuario, usuario,
        identificação de usuário, nom d'utilisateur, anmeldename, benutzername, gebruikersnaam, логин,
        id de inicio de sesión de sis, id de login do sis, id de connexion sis, sis-anmelde-id""",
    Field.EMAIL: """email, email address, mail, correo, correo electrónico, dirección de correo,
        endereço de email, adresse de courriel, courriel, e-mail-adresse, indirizzo email, e-mailadres""",
    Field.SECTION: """section, group, groups, class, cohort, lab group, sección, grupo, grupos, turma, groupe,
        groupes, gruppe, gruppen, gruppo, groep, sezione, grupa, группа, seção, abschnitt, sections,
        section name""",
    Field.OTHER: """institution, department, last downloaded from this course, integration id, root account,
        suspended, comment, comments, feedback, institución, departamento, observaciones, comentarios,
        última descarga de este curso, instituição, último download realizado neste curso, département,
        abteilung, status, remarques, bemerkung, observações, last access, availability, child course id,
        último acceso, disponibilidad, end-of-line indicator""",
}
FIELDS = {key: field for field, text in SPELLINGS.items() for key in folded(text)}
NAME_WORDS = folded("name, names, surname, first, last, nombre, apellidos, nome, nom, naam, namn, navn")
EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def field_of(header: str) -> Field | None:
    return FIELDS.get(fold(header)) if len(header) < 60 else None
