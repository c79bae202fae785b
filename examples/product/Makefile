# make contract    # at first, and whenever a link asks for it
# make
CXX = relvt c++
CXXFLAGS = -O2 -fPIC
LDFLAGS = -Wl,--relvt-product=app.relvt -Wl,-rpath,'$$ORIGIN'
MODULES = libshapes.so libplugin.so app

.PHONY: all contract
all: $(MODULES)

libshapes.so: shapes.o
	$(CXX) $(LDFLAGS) -shared shapes.o -o $@
libplugin.so: plugin.o libshapes.so
	$(CXX) $(LDFLAGS) -shared plugin.o -L. -lshapes -o $@
app: app.o libshapes.so
	$(CXX) $(LDFLAGS) app.o -L. -lshapes -ldl -o $@
shapes.o plugin.o app.o: shape.h

# A blank contract stands for none, so it fits any code.
$(MODULES): app.relvt
app.relvt:
	touch $@
contract:
	: > app.relvt
	$(MAKE) $(MODULES)
	relvt product $(MODULES) -o app.relvt
