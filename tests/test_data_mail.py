"""What mail programs write."""

from email.message import EmailMessage

from test_data_sources import write

from keras_skim.data.sources import load, load_texts


def mail(body, **form):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.com", "b@example.com", "Café"
    message.set_content(body, **form)
    return message


def test_mail_is_its_subject_and_decoded_body(tmp_path):
    attached = mail("Trop cher à mon goût", cte="base64")
    attached.add_attachment(bytes(99), maintype="image", subtype="png")
    page = "<style>p {color: red}</style><p>Trop cher &agrave;<br>mon goût</p>"
    files = {
        "a/1.eml": attached.as_bytes().replace(b"\n", b"\r\n"),
        "a/2": mail("Trop cher à mon goût", cte="quoted-printable", charset="latin-1").as_bytes(),
        "b/3.eml": mail(page, subtype="html").as_bytes(),
        "b/4.mbox": (b"From a@example.com Mon Jan  1 10:00:00 2024\n" + attached.as_bytes()) * 2,
        "b/5.eml": b"From: a\nContent-Type: text/plain; charset=nonsense\n\nx",
    }
    write(tmp_path, files)
    data = load(tmp_path)
    assert data.train.texts == ["Café\nTrop cher à mon goût"] * 5
    assert data.skipped == {"not a text file": 1}
    assert load_texts(tmp_path / "a/1.eml") == data.train.texts[:1]
