import numpy as np
import pytest

from index_store.errors import GeokinError
from index_store.homes.cities import atlas, named
from index_store.places import pack


def city_at(lat, lon):
    return atlas()[atlas().at(pack([lat], [lon]))[0]]


def test_every_city_is_at_its_own_coordinates():
    cities = [atlas()[number] for number in range(len(atlas()))]
    places = pack([city.lat for city in cities], [city.lon for city in cities])
    assert (atlas().at(places) == np.arange(len(cities))).all()


def test_a_suburb_belongs_to_its_city_by_name_and_by_place():
    assert named("Brooklyn", "NY", "US") == city_at(40.65, -73.95) == named("New York City", None, "US")


def test_no_city_absorbs_a_town_across_a_border():
    assert (city_at(55.61, 13.0).name, city_at(55.68, 12.57).name) == ("Malmö", "Copenhagen")


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        (("sao paulo", None, "br"), ("São Paulo", "27")),
        (("北京", None, "China"), ("Beijing", "22")),
        (("MÜNCHEN", None, "DEU"), ("Munich", "02")),
        (("Portland", "maine", "United States"), ("Portland", "ME")),
        (("Portland", "or", "US"), ("Portland", "OR")),
        (("Toronto", "Ontario", "CA"), ("Toronto", "08")),
    ],
)
def test_names_are_found_whatever_their_case_accents_or_language(asked, found):
    city = named(*asked)
    assert (city.name, city.region) == found


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (("Springfield", None, "US"), "ambiguous city.*Springfield, MO, US; Springfield, MA, US"),
        (("Chicgo", None, "US"), "unknown city.*Chicago, IL, US"),
        (("Portland", "NY", "US"), "unknown city.*Portland, OR, US"),
        (("Chicago", "Narnia", "US"), "unknown city.*Chicago, IL, US"),
        (("", None, "FR"), "unknown city.*Paris"),
        (("Paris", None, "Narnia"), "unknown country 'Narnia'"),
    ],
)
def test_a_name_that_fits_no_single_city_is_refused_with_candidates(asked, message):
    with pytest.raises(GeokinError, match=message):
        named(*asked)
