// Tests .npy headers against ones spelt out as NumPy's format document gives them.
#include "formats/npy.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace oarlock::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string npy(std::string_view dictionary, std::size_t data_bytes, char version = 1) {
  std::string text = std::string("\x93NUMPY") + version + '\0';
  text += static_cast<char>(dictionary.size() + 1);
  text.append(version == 1 ? 1 : 3, '\0');
  return text.append(dictionary) + '\n' + std::string(data_bytes, '\0');
}

NpyHeader header_of(std::string_view content) {
  const test::TemporaryFolder folder;
  return read_npy_header(File::open(folder.write("x.npy", content)));
}

TEST(Npy, EveryVersionGivesTypeShapeAndOffset) {
  for (const char version : {'\1', '\2', '\3'}) {
    const std::string content =
        npy("{'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }", 48, version);
    const NpyHeader header = header_of(content);
    EXPECT_EQ(header.type, "f8");
    EXPECT_EQ(header.element_bytes, 8);
    EXPECT_THAT(header.shape, ElementsAre(3, 2));
    EXPECT_EQ(header.elements, 6);
    EXPECT_EQ(header.data_offset, content.size() - 48);
  }
}

TEST(Npy, ScalarsEmptyArraysAndOldSpellingsAreRead) {
  EXPECT_EQ(header_of(npy("{'descr': '|u1', 'fortran_order': False, 'shape': ()}", 1)).elements, 1);
  EXPECT_EQ(header_of(npy("{'descr': '<i4', 'fortran_order': False, 'shape': (0,)}", 0)).elements,
            0);
  EXPECT_THAT(header_of(npy(R"({"shape": (2L,), "fortran_order": True, "descr": "<i2"})", 4)).shape,
              ElementsAre(2));
}

TEST(Npy, OurHeaderIsPaddedAndReadsBack) {
  const std::string text = make_npy_header("u4", {5});
  EXPECT_EQ(text.size(), 4096);
  EXPECT_THAT(text, HasSubstr("{'descr': '<u4', 'fortran_order': False, 'shape': (5,), }"));
  EXPECT_EQ(text.back(), '\n');
  EXPECT_EQ(header_of(text + std::string(20, '\0')).data_offset, 4096);
}

TEST(Npy, WhatCannotBeReadInPlaceIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1,2,3\n4,5,6\n", "numpy.save()"},
      {npy("{}", 0, 9), "version, 9"},
      {npy("{'descr': '<f8'}", 0).substr(0, 15), "ends inside its header"},
      {npy("{'descr': '>f8', 'fortran_order': False, 'shape': (1,)}", 8), "big-endian"},
      {npy("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", 8), "not a number"},
      {npy("{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (1,)}", 8), "records"},
      {npy("{'descr': '<f8', 'fortran_order': True, 'shape': (2, 2)}", 32), "Fortran order"},
      {npy("{'descr': '<f8', 'fortran_order': False, 'shape': (4,)}", 31), "3 of 4 elements"},
      {npy("{'descr': '<f8', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", 0),
       "shape is not valid"}};
  for (const auto& fault : cases) {
    EXPECT_THAT(test::error_of<InputError>([&] { header_of(fault.first); }),
                testing::AllOf(HasSubstr("x.npy"), HasSubstr(fault.second)));
  }
}

}  // namespace
}  // namespace oarlock::formats
