from lti_grader.web.translations import refresh

for name, count in refresh().items():
    print(f"{name}: {count} left to translate")
