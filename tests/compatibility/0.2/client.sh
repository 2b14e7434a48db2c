#!/usr/bin/env bash
# A user's script of release 0.2, which must pass unchanged with every later one.
set -euo pipefail
fixtures=$1

# expect CONDITION COMMAND... holds the command's JSON, as `it`, to a condition in Python.
expect() {
  "${@:2}" --json | python3 -c "import json, sys; it = json.load(sys.stdin); assert $1, it"
}

# same WORDS compares its input with WORDS, whatever white space divides them.
same() {
  [[ $(xargs) == "$1" ]]
}

# values ALGORITHM ARGUMENT... prints the vertices' values in the order of their ids.
values() {
  oarlock graph "$@" --output - -q | cut -f 2
}

# The cycle a, b, c, with a tail that leads from c through d to e.
printf 'from,to,weight\na,b,1\nb,c,2\nc,a,3\n' >cycle.csv
printf 'from,to,weight\nc,d,4\nd,e,5\n' >tail.csv
oarlock graph import cycle.csv cycle.oar
expect '(it["edges"], it["order"], it["largest_degree"], it["vertex_bytes"]) == (5, "ids", 2, 4)' \
  oarlock graph import cycle.oar tail.csv g.oar
expect 'it["edges"] == 5 and it["ranks"] == 2' oarlock graph import cycle.csv tail.csv two.oar -n 2

values degree g.oar --direction in --weighted | same '3 1 2 4 5'
values scc g.oar | same 'a a a d e'
values cdlp g.oar --iterations 1 | same 'b a a c d'
values betweenness g.oar --undirected | same '0 0 4 3 0'
values sssp g.oar --source a --source d --depth 3 | same '0 1 3 0 inf'
expect 'it["max_core"] == 2' oarlock graph kcore g.oar
expect 'it["triangles"] == 1 and it["top"][0]["triangles"] == 1' oarlock graph triangles g.oar
expect 'abs(it["mean"] - 7 / 15) < 1e-6' oarlock graph lcc g.oar --undirected
expect 'it["communities"] == 2 and abs(it["modularity"] - 0.22) < 1e-6' \
  oarlock graph leiden g.oar --unweighted --resolution 1 --seed 2
expect '(it["distance"], it["path"]) == (7, ["a", "b", "c", "d"])' \
  oarlock graph sssp g.oar --source a --target d
printf 'id\nd\n' >sources.csv
expect 'it["top"][0]["id"] == "d" and abs(it["top"][0]["pagerank"] - 2 / 3) <= it["error"] + 1e-6' \
  oarlock graph pagerank g.oar --sources sources.csv --damping 0.5 --tolerance 1e-4
expect 'it["bytes_sent"] > 0' oarlock graph kcore two.oar -n 2 --output cores/
[[ -f cores/_SUCCESS ]]
cat cores/part-00000.tsv cores/part-00001.tsv | same 'a 2 b 2 c 2 d 1 e 1'

printf 'id\na\nb\ne\n' >chosen.csv
expect '(it["edges"], it["isolated_vertices"]) == (1, 1)' \
  oarlock graph export g.oar --vertices chosen.csv --output part.csv --isolated lone.tsv
cat part.csv lone.tsv | same 'source,target,weight a,b,1 e'
oarlock graph export g.oar --output edges.parquet
values sssp edges.parquet | same '0 1 3 7 12'
expect 'it["vertices"] == 6' oarlock graph info "$fixtures/graph-v2-text.oar"

printf 'K\xf6ln;Bonn\n#7;Bonn\nUlm;"Hof\n' | xz >roads.xz
oarlock graph degree roads.xz --encoding windows-1252 --separator ';' --header no --comments no \
  --quotes none --output - -q | cut -f 2 | same '1 1 2 1 1'
printf '2.0 1\n2 1\n' >ids.txt
expect 'it["vertices"] == 3' oarlock graph info ids.txt --ids text
printf 'name,x,y\np,1,0\nq,9,0\nr,0,2\nTotal,10,2\n' >points.csv
expect 'it["rows"] == [["q", 9]]' oarlock table query points.csv --totals skip --columns 1-2 \
  --where 'x > 1' --select '*' --limit 1

printf 'x,y\n2,1\n1,2\n' >start.csv
expect 'it["metric"] == "cosine" and it["sizes"] == [2, 1] and it["inertia"] < 1e-9' \
  oarlock kmeans points.csv --totals skip --metric cosine --init start.csv --output centres.arrow
printf 'x,y\n4,4\n' >new.csv
oarlock kmeans new.csv --init centres.arrow --iterations 0 --labels new-labels.csv \
  --distances distances.txt
same 'cluster 0' <new-labels.csv
awk '{ print $1 + 0 }' distances.txt | same 5

# The program saves a checkpoint when it is stopped, and a second job goes on from there.
code=0
oarlock run --timeout 2s --grace 10s --output-dir out \
  -- sh -c 'trap "sleep 0.2; echo saved >{output}/ck; exit" TERM; sleep 60 & wait' || code=$?
((code == 124))
oarlock run --resume out.failed-* --output-dir out -- sh -c 'cp {output}/ck {output}/found'
same saved <out/found
oarlock run --no-keep-failed --output-dir none -- sh -c 'touch {output}/ck; exit 1' || code=$?
[[ $code == 1 && -z $(compgen -G 'none*') ]]
oarlock run -n 2 -- printenv RANK WORLD_SIZE | sort | same '0 1 2 2'

expect '(it["hosts"], it["servers"]) == (16, 2)' oarlock fabric show h100:servers=2
# A log of nccl-tests, in which an allreduce of 1 GiB takes 20 ms: far slower than the preset.
printf '1073741824 268435456 float sum -1 20000 53.69 93.95\n# Avg bus bandwidth\n' >nccl.log
expect 'it["nvlink"]["bandwidth"] < 0.7 and it["findings"] and it["calibrated_error"] < 0.05' \
  oarlock fabric calibrate h100:servers=1 nccl.log --output cluster.yaml
expect '0.019 < it["completion_seconds"] < 0.021' \
  oarlock fabric predict cluster.yaml --traffic allreduce:1GiB
job=training:model=llama3-8b,batch=8
expect '0 < it["training"]["compute_seconds"] < it["training"]["step_seconds"]' \
  oarlock fabric predict h100:servers=1 --traffic "$job,dp=8,shard=full"
expect 'it["gpus"] == 8 and len(it["layouts"]) == 2 and it["fitting"] <= it["tried"]' \
  oarlock fabric layouts h100:servers=1 --traffic "$job" --top 2
echo passed
