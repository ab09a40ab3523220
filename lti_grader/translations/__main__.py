from lti_grader.translations.extraction import refresh

for name, count in refresh().items():
    print(f"{name}: {count} left to translate")
