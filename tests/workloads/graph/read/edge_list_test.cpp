// Tests edge lists in the forms that people write, and the faults that they make.
#include "read_back.hpp"

namespace oarlock::graph::reader_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(EdgeList, OrdinaryFormsGiveTheEdgesOfTheCleanFile) {
  for (const char* form : {
           "1 2 0.5\n2 3 4\n",
           "1\t2\t0.5\r\n2\t3\t4",
           "  1   2 \t.5 \r\r2 3 +4e0\r",
           "\xef\xbb\xbf# a comment\n%another\n\n1,2,0.5\n#3,4,1\n,,\n2, 3, 4\n\x1a",
           "1;2;0,5\n2;3;4\n",
           "1 2 0,5\n2 3 4 # why\n",
           "1|2|0.5|x\n2|3|4|y\n",
           "sep=:\n1:2:0.5\n2:3:4\n",
           "\"1\",\"2\",\"0.5\",\n\"2\",\"3\",\"4\",\n",
           "SOURCE,Target,weight\n1,2,0.5\nSOURCE,Target,weight\n2,3,4\n",
           "Roads of the north, 2024\n\nx;y;km\n1;2;0,5\n2;3;4\n",
           "Roads,,\nExported on,2024-01-01,\n,,\nsrc,dst,km\n1,2,0.5\n2,3,4\n",
           "My own small graph\n1 2 0.5\n2 3 4\n",
           "Weight,Type,Target,Source\n0.5,road,2,1\n4,road,3,2\n",
           ",0,1,2\n0,1,2,0.5\n1,2,3,4\n",
           "# FromNodeId\tToNodeId\tWeight\n1\t2\t0.5\n2\t3\t4\n",
       }) {
    EXPECT_EQ(outcome(form), "1>2:0.5 2>3:4") << form;
  }
}

TEST(EdgeList, IdsComeBackAsWritten) {
  EXPECT_EQ(outcome("007 7\n1.0 1e3\n-5 -0\n18446744073709551615 +7\n9223372036854775807 0\n"),
            "-5>-0 007>7 1.0>1e3 18446744073709551615>+7 9223372036854775807>0");
  EXPECT_EQ(outcome("\"New York\" \"São Paulo\"\n"), "New York>São Paulo");
  EXPECT_EQ(outcome("Smith, J\tDoe, J\nDoe, J\tLee\n"), "Doe, J>Lee Smith, J>Doe, J");
}

TEST(EdgeList, WholeIdsWrittenAsFloatsArePointedOut) {
  for (const std::string id : {"3.0", "1e+05", "1,200"}) {
    const ReadBack graph = read_back("1\t2\n2\t" + id + "\n");
    EXPECT_THAT(graph.edges, ElementsAre("1>2", "2>" + id));
    EXPECT_THAT(graph.notes, fault_at(2, "not a plain whole number"));
  }
}

TEST(EdgeList, TheLongestIdFitsInTheLeastMemory) {
  const std::string id(EdgeSink::longest_id_bytes, 'x');
  const ReadPlan plan = ReadPlan::within(least_read_bytes, 64);
  EXPECT_EQ(plan.workers, 1);
  EXPECT_THAT(read_named("input", "a b\n" + id + " " + id, {}, plan).edges,
              ElementsAre("a>b", id + ">" + id));
  EXPECT_THAT(outcome("a b\nc x" + id), fault_at(2, "longer than 65,535 bytes"));
}

TEST(EdgeList, AHeaderAboveTextIdsIsKnownByItsWordsOrTypes) {
  for (const char* header :
       {"source,target", "From,To", "node1,node2", "package,dependency", "from_bank,to_bank",
        "#source,target", "Friends\n\nuser_id,friend_id"}) {
    EXPECT_EQ(outcome(std::string(header) + "\nann,bob\nbob,cy\n"), "ann>bob bob>cy") << header;
  }
  EXPECT_EQ(outcome("giver,taker,sum\nann,bob,2\n"), "ann>bob:2");
}

TEST(EdgeList, AFirstEdgeIsNotMistakenForAHeader) {
  EXPECT_EQ(outcome("alice,bob\ncy,dee\n"), "alice>bob cy>dee");
  EXPECT_EQ(outcome("u v\nx y\n"), "u>v x>y");
  EXPECT_EQ(outcome("node1 node2\nnode3 node4\n"), "node1>node2 node3>node4");
  EXPECT_EQ(outcome("source a\na sink\n"), "a>sink source>a");
  EXPECT_EQ(outcome("x 1\n1 2\n2 3\n"), "1>2 2>3 x>1");
}

TEST(EdgeList, AFirstRowThatCouldBeEitherNeedsTheFlag) {
  const char* words = "from to\nto be\n";
  EXPECT_THAT(outcome(words), fault_at(1, "--header yes or --header no"));
  EXPECT_EQ(outcome(words, {.header = true}), "to>be");
  EXPECT_EQ(outcome(words, {.header = false}), "from>to to>be");
  EXPECT_EQ(outcome("0,1\n5,6\n0,1\n", {.header = true}), "0>1 5>6");
}

TEST(EdgeList, EveryGuessIsToldWithItsFlag) {
  EXPECT_THAT(read_back("Title\na;b;c\n1;2;0,5\n").notes,
              HasSubstr("input: assuming semicolons between columns (--separator), titles down to "
                        "line 1 (--skip-lines), a header on line 2 (--header), weights in column "
                        "'c' (--weight), a decimal comma (--decimal)\n"));
  EXPECT_EQ(read_back("1,2\n", {.weight = "none", .separator = ",", .header = false}).notes, "");
  EXPECT_THAT(read_back("1 2\n2 3\nTotal 2\n").notes, fault_at(3, "one here is text"));
}

TEST(EdgeList, FlagsChooseColumnsByNameOrNumber) {
  const char* table = "when,a,b,cost\n2020,x,y,3\n";
  EXPECT_EQ(outcome(table, {.from = "B", .to = "a", .weight = "cost"}), "y>x:3");
  EXPECT_EQ(outcome(table, {.from = "2", .to = "3", .header = true}), "x>y");
  EXPECT_EQ(outcome("1 2 3\n", {.from = "2", .weight = "none"}), "2>1");
  EXPECT_EQ(outcome("9 9\n1 2\n", {.skip_lines = 1}), "1>2");
  EXPECT_THAT(outcome(table, {.from = "c"}), fault_at(1, "no column 'c'"));
}

TEST(EdgeList, AThirdColumnOfLabelsIsNoWeight) {
  const ReadBack graph = read_back("1,2,knows\n2,3,likes\n");
  EXPECT_THAT(graph.edges, ElementsAre("1>2", "2>3"));
  EXPECT_THAT(graph.notes, HasSubstr("no weights (--weight)"));
}

TEST(EdgeList, IdsThatStartWithAMarkAreNeverDroppedInSilence) {
  EXPECT_EQ(outcome("# tags\n#a #b\nann #a\n%c C#\n"), "#a>#b %c>C# ann>#a");
  const char* doubtful = "ann bob\n#a bob\n";
  EXPECT_THAT(outcome(doubtful), fault_at(2, "--comments"));
  EXPECT_EQ(outcome(doubtful, {.comments = true}), "ann>bob");
  EXPECT_EQ(outcome(doubtful, {.comments = false}), "#a>bob ann>bob");
  EXPECT_EQ(outcome("#made by a script\nann bob\n"), "ann>bob");
}

TEST(EdgeList, SnapCommentsGiveTheDirection) {
  EXPECT_TRUE(read_back("# Directed graph (each unordered pair once)\n1 2\n").header.directed);
  const char* undirected = "# Undirected graph: x.txt\n# Nodes: 3 Edges: 2\n1 2\n";
  EXPECT_FALSE(read_back(undirected).header.directed);
  EXPECT_TRUE(read_back(undirected, {.directed = true}).header.directed);
  EXPECT_THAT(read_back(undirected).notes, fault_at(2, "counts 2 edges, but the file has 1"));
}

TEST(EdgeList, FaultsNameTheirLine) {
  EXPECT_THAT(outcome("1 2\n\n3\n4\n"), fault_at(3, "too short"));
  EXPECT_THAT(outcome("1\n2 3\n"), fault_at(1, "too short"));
  EXPECT_THAT(outcome("ann\nbob,cy\ncy,dee\n"), fault_at(1, "--skip-lines"));
  EXPECT_THAT(outcome("src,dst,weight\na,b\n"), fault_at(2, "too short"));
  EXPECT_THAT(outcome("My graph\nsource target\na b\n"), fault_at(2, "--skip-lines 1"));
  EXPECT_THAT(outcome("1 2\n2 3 5\n"), fault_at(1, "--weight none"));
  EXPECT_THAT(outcome("1 2 3\n2 3 heavy\n"), fault_at(2, "'heavy' is not a number"));
  EXPECT_THAT(outcome("1 2 heavy\n2 3 3\n"), fault_at(1, "'heavy' is not a number"));
  EXPECT_THAT(outcome("a,b,weight\n1,2,heavy\n"), fault_at(2, "'heavy' is not a number"));
  EXPECT_THAT(outcome("1 2 3\n2 3 nan\n"), fault_at(2, "not a finite number"));
  EXPECT_THAT(outcome("1 2 1e999\n"), fault_at(1, "not a finite number"));
  EXPECT_THAT(outcome("1,2\n,3\n"), fault_at(2, "column 1 is empty"));
  EXPECT_THAT(outcome("a,b\nb,\"c\nd\"\n"), fault_at(2, "quote"));
  EXPECT_THAT(outcome("a,b\nb,\"c\td\"\n"), fault_at(2, "holds a tab"));
  EXPECT_THAT(outcome("Rome Oslo\nNew York Rome\n"), fault_at(2, "has 3 columns"));
  EXPECT_THAT(outcome("New York Rome\nSan Jose Rome\nRome Oslo\n"), fault_at(1, "has 3 columns"));
  EXPECT_THAT(outcome("1,2,3\n2,3,0,5\n"), fault_at(2, "has 4 columns"));
  EXPECT_THAT(outcome("a,b,w\n1,2,3\n2,3,0,5\n"), fault_at(3, "has 4 columns"));
  EXPECT_THAT(outcome("1\t2\t1,234\n"), fault_at(1, "--decimal"));
  EXPECT_THAT(outcome("graph [\n  node [\n"), fault_at(1, "GML"));
}

TEST(EdgeList, AWeightThatAppearsAfterTheSampleIsNotLost) {
  std::string text;
  for (int line = 0; line < 1000; ++line) {
    text += "1 2\n";
  }
  EXPECT_THAT(outcome(text + "1 2 5\n"), fault_at(1001, "--weight"));
}

TEST(EdgeList, CommentsMayFillManySamples) {
  std::string text;
  for (int line = 0; line < 10'000; ++line) {
    text += "# a licence of many lines\n";
  }
  EXPECT_THAT(outcome(text + "a,b,c\n1,2,3\n4\n"), fault_at(10'003, "too short"));
}

TEST(EdgeList, NegativeWeightsAreKeptAndTheFirstIsReported) {
  const ReadBack graph = read_back("1 2 1\n2 3 -1\n3 4 -2\n");
  EXPECT_THAT(graph.edges, ElementsAre("1>2:1", "2>3:-1", "3>4:-2"));
  EXPECT_THAT(graph.negative_weight, testing::EndsWith("input:2"));
}

TEST(EdgeList, AFileWithoutEdgesNeedsVertices) {
  for (const char* empty : {"", "\n# nothing\n", "source,target\n"}) {
    EXPECT_THAT(outcome(empty), HasSubstr("holds no edges"));
  }
  const test::TemporaryFolder folder;
  EXPECT_THAT(read_back("", {.vertices = folder.write("v", "1\n")}).vertices, ElementsAre("1"));
}

TEST(EdgeList, VerticesMayHaveAHeaderAndFurtherColumns) {
  const test::TemporaryFolder folder;
  const auto vertices = [&](const char* edges, const char* list) {
    return read_back(edges, {.vertices = folder.write("v", list)}).vertices;
  };
  for (const char* list : {"1\n\n9", "# all\nvertex\r\n1\r\n9\r\n", "Name,Id\nAnn,1\nBob,9\n"}) {
    EXPECT_THAT(vertices("1 2\n", list), ElementsAre("1", "9")) << list;
  }
  EXPECT_THAT(vertices("a\tb\n", "id\nLee, J\nNew York\n"), ElementsAre("Lee, J", "New York"));
  EXPECT_THAT(test::error_of([&] { vertices("a b\n", "a\nNew York\n"); }), HasSubstr("v:2: "));
}

TEST(EdgeList, EachPartMayRepeatTheHeader) {
  const test::TemporaryFolder folder;
  folder.write("part-0", "giver,taker\n");
  folder.write("part-1", "");
  folder.write("part-2", "giver,taker\nann,bob");
  folder.write("part-3", "giver,taker\nbob,cy\n");
  EXPECT_THAT(read_path(folder.path()).edges, ElementsAre("ann>bob", "bob>cy"));
  folder.write("part-4", "dst,src\nbob,cy\n");
  EXPECT_THAT(test::error_of([&] { read_path(folder.path(), {.header = true}); }),
              HasSubstr("part-4:1: the header"));
}

TEST(ReadOptions, FingerprintsTellOptionsApart) {
  Lines prints;
  for (const ReadOptions& options : std::vector<ReadOptions>{{},
                                                             {.format = FileFormat::edge_list},
                                                             {.undirected = true},
                                                             {.directed = true},
                                                             {.vertices = "-"},
                                                             {.from = "-"},
                                                             {.to = "-"},
                                                             {.weight = "-"},
                                                             {.separator = "-"},
                                                             {.header = false},
                                                             {.skip_lines = 0},
                                                             {.comments = false},
                                                             {.decimal = '.'}}) {
    EXPECT_THAT(prints, testing::Not(testing::Contains(options.fingerprint())));
    prints.push_back(options.fingerprint());
  }
}

}  // namespace
}  // namespace oarlock::graph::reader_test
