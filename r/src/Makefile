all:
	sh ../tools/build.sh

clean:
	rm -f oarlock.so
